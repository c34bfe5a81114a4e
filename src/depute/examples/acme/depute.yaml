format: 1

# A local model runs on this machine and needs no key. It is downloaded when it is first used.
models:
  default: {provider: local, name: Qwen/Qwen3-1.7B, fallback: spare}
  spare: {provider: local, name: HuggingFaceTB/SmolLM2-1.7B-Instruct}

connections:
  shop: {type: sql, url: "sqlite:///shop.db"}  # made from shop.sql
  # "depute demo" listens here, and prints each message.
  mail: {type: smtp, url: "smtp://127.0.0.1:1025", from: support@example.com}

# For one customer message, across all the workflows that it reaches.
limits: {model_calls: 20}
