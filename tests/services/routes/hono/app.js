import { Hono } from "hono";

const books = new Hono()
  .get("/", (c) => c.json([c.req.query("page")], 206))
  .post(async (c) => c.json({ title: (await c.req.json()).title }, 201));
books.on(["PUT", "PATCH"], "/:id", (c) => c.text(c.req.param("id"), 202));

const app = new Hono().basePath("/api");
app.route("/books", books);
app.delete("/cache", (c) => {
  c.status(205);
  return c.body(null);
});

for (const { method, path } of app.routes) console.log(method, path);
