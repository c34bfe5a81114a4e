import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../src/depute/studio",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the content security policy allows no data: address
    chunkSizeWarningLimit: 1200,
    license: { fileName: "assets/licenses.txt" },
  },
  server: { proxy: { "/api": process.env.DEPUTE_URL ?? "http://127.0.0.1:8700" } },
});
