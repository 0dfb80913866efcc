export default async (server) => {
  server.addHook("onRequest", async (request, reply) => request.headers.authorization ?? reply.code(401).send());
};
