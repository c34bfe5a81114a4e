format: 1
nodes:
  start: {type: trigger, next: agent}
  agent: {type: agent, instructions: Help., tools: [refund]}
  refund:
    type: action
    workflow: refund
    name: request_refund
    description: Refunds an order.
    mode: wait
    inputs:
      order: {ai: The order.}
