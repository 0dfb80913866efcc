import express from "express";
import asyncHandler from "express-async-handler";
import * as books from "./books.js";

const wrap = (handler) => (request, response, next) => Promise.resolve(handler(request, response, next)).catch(next);

const shelf = express.Router();
shelf.route("/").get(wrap(books.list)).post(books.add);
shelf.delete("/:id", asyncHandler(books.remove));
const loans = express.Router();
const lend = wrap(async (_request, response) => response.status(202).json({}));
loans.post("/:book", lend);
loans.put(
  ["/renew", "/extend"],
  asyncHandler(async (_request, response) => response.sendStatus(205)),
);

const api = express.Router();
for (const { path, router } of [
  { path: "/books", router: shelf },
  { path: "/loans", router: loans },
]) {
  api.use(path, router);
}

const app = express();
app.get("/health", (_request, response) => response.status(200).send("ok"));
app.use("/v1", api);
app.use((_error, _request, response, _next) => response.status(503).end());

// Express keeps the path of a mounted router only as a regular expression.
function print(stack, prefix) {
  for (const { route, handle, regexp } of stack) {
    const own = regexp.source.split("\\/?(")[0].replaceAll(/[\^\\]/g, "");
    if (handle.stack) print(handle.stack, prefix + own);
    for (const path of [route?.path ?? []].flat()) {
      for (const method of Object.keys(route.methods)) console.log(method, prefix + path);
    }
  }
}
print(app._router.stack, "");
