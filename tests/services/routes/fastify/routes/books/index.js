export default async function books(server) {
  server.get("/", async (request, reply) => reply.code(206).send([request.query.page]));
  server.post("/", { schema: { body: { type: "object", required: ["title"] } } }, async (request, reply) => {
    reply.code(201);
    return { title: request.body.title };
  });
}
