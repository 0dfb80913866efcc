export default { method: "DELETE", url: "/", handler: async (_request, reply) => reply.code(204).send() };
