import react from "@vitejs/plugin-react";
import { build, defineConfig, type Plugin } from "vite";

/** The widget shares nothing with the studio, and is built beside it as one classic script. */
const widget: Plugin = {
  name: "widget",
  async writeBundle({ dir }) {
    await build({
      configFile: false,
      logLevel: "warn",
      build: {
        outDir: dir,
        emptyOutDir: false,
        lib: {
          entry: "src/widget/main.ts",
          name: "depute",
          formats: ["iife"],
          fileName: () => "widget.js",
        },
        license: { fileName: "assets/widget-licenses.txt" },
      },
    });
  },
};

export default defineConfig({
  plugins: [react(), widget],
  build: {
    outDir: "../src/depute/studio",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the content security policy allows no data: address
    chunkSizeWarningLimit: 1200,
    license: { fileName: "assets/licenses.txt" },
  },
  server: { proxy: { "/api": process.env.DEPUTE_URL ?? "http://127.0.0.1:8700" } },
});
