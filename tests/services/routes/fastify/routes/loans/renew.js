export const autoPrefix = "/lending";
export default async (server) => server.put("/renew", async (_request, reply) => reply.code(205).send());
