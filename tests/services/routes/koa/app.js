import Router from "@koa/router";
import Koa from "koa";

const timed = (handler) => async (context, next) => {
  await handler(context, next);
  context.set("x-time", "1");
};

const books = new Router({ prefix: "/books" });
books.get("/", (context) => {
  context.status = 206;
  context.body = [context.query.page];
});
books.post(
  "add",
  "/",
  timed((context) => {
    context.body = { title: context.request.body.title };
    context.status = 201;
  }),
);
books.delete("/:id", (context) => {
  if (context.params.id === "0") context.throw(404);
  context.status = 204;
});

const api = new Router();
api.prefix("/api");
api.use("/v1", books.routes(), books.allowedMethods());
api.put("/ping", (context) => {
  context.status = 202;
  context.body = "pong";
});
new Koa().use(api.routes()).use(api.allowedMethods());

for (const { methods, path } of api.stack) {
  for (const method of methods) console.log(method, path);
}
