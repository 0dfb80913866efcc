export default async (server) => server.get("/fines", async () => []);
