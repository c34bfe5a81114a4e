format: 1
name: Assistant
nodes:
  start: {type: trigger, next: agent}
  agent:
    type: agent
    instructions: You are a helpful assistant. Keep your answers short.
