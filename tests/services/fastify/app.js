// A lending library. It serves a few requests of its own on loopback, and ends.
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import autoload from "@fastify/autoload";
import cors from "@fastify/cors";
import jwt from "@fastify/jwt";
import sensible from "@fastify/sensible";
import view from "@fastify/view";
import Fastify from "fastify";
import handlebars from "handlebars";
import { Shelf } from "./shelf.js";

const here = dirname(fileURLToPath(import.meta.url));
const app = Fastify({ logger: { transport: { target: "pino-pretty", options: { sync: true } } } });
app.decorate("shelf", new Shelf());
await app.register(cors, { origin: true });
await app.register(sensible);
await app.register(jwt, { secret: "for-this-example-only" });
await app.register(view, { engine: { handlebars }, root: join(here, "views") });
await app.register(autoload, { dir: join(here, "routes") });

const address = await app.listen({ port: 0, host: "127.0.0.1" });
const headers = { authorization: `Bearer ${app.jwt.sign({ reader: 7 })}`, "content-type": "application/json" };
const replies = [
  await fetch(`${address}/books`, { method: "POST", headers, body: JSON.stringify({ title: "Tides", year: 1999 }) }),
  await fetch(`${address}/books`, { method: "POST", headers, body: JSON.stringify({ title: "" }) }),
  await fetch(`${address}/books/1`),
  await fetch(`${address}/books/2`),
  await fetch(`${address}/`),
];
await Promise.all(replies.map((reply) => reply.text()));
await app.close();
const statuses = replies.map((reply) => reply.status).join();
if (statuses !== "201,400,200,404,200") throw new Error(`unexpected statuses: ${statuses}`);
