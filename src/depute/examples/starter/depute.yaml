format: 1
models:
  # A local model runs on this machine with no key. For any Chat Completions server, write:
  #   default: {provider: openai-compatible, base_url: "https://…/v1", name: …, api_key: "${MODEL_KEY}"}
  # and put MODEL_KEY=… in a file named .env beside this one.
  default: {provider: local, name: Qwen/Qwen3-1.7B, fallback: small}
  small: {provider: local, name: HuggingFaceTB/SmolLM2-1.7B-Instruct}
