export const prefixOverride = "/legacy";
export default async (server) => server.get("/loans", async (_request, reply) => reply.code(203).send([]));
