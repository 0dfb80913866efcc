import { z } from "zod";

const Book = z.object({ title: z.string().min(1), year: z.number().int() });
const params = { type: "object", properties: { id: { type: "integer" } } };
const response = { 200: { type: "object", properties: { title: { type: "string" } } } };

export default async function books(app) {
  app.shelf.on("added", (book) => app.log.info(book, "added"));

  app.post("/books", { onRequest: (request) => request.jwtVerify() }, async function addBook(request, reply) {
    const parsed = Book.safeParse(request.body);
    if (!parsed.success) return reply.badRequest(parsed.error.message);
    return reply.code(201).send({ id: app.shelf.add(parsed.data) });
  });

  app.get("/books/:id", { schema: { params, response } }, async function getBook(request) {
    const book = app.shelf.find(request.params.id);
    if (!book) throw app.httpErrors.notFound();
    return book;
  });
}
