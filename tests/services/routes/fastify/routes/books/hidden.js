// The index file beside this one hides it.
export default async (server) => server.get("/hidden", async () => "");
