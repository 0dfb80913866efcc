export default async function home(app) {
  app.get("/", (_request, reply) => reply.viewAsync("home.hbs", { titles: app.shelf.titles }));
}
