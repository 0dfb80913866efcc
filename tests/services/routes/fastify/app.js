import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import autoload from "@fastify/autoload";
import Fastify from "fastify";

const here = dirname(fileURLToPath(import.meta.url));
const app = Fastify();
app.addHook("onRoute", ({ method, url }) => console.log(method, url));
app.register(autoload, { dir: join(here, "plugins") });
app.register(autoload, {
  dir: join(here, "routes"),
  options: { prefix: "/api" },
  routeParams: true,
  autoHooks: true,
  ignorePattern: /\.draft\.js$/,
});
app.register(async (admin) => admin.post("/stop", async (_request, reply) => reply.code(202).send()), {
  prefix: "/admin",
});
await app.ready();
