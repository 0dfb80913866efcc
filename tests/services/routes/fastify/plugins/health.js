import plugin from "fastify-plugin";

export default plugin(async (server) => {
  server.get("/health", async (_request, reply) => reply.code(200).send("ok"));
});
