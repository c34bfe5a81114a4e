format: 1
name: Front-line Support
description: Talks to Acme's customers, and hands refunds and billing questions to other workflows.
holding: A colleague has to approve this refund. I will tell you here as soon as they have.

nodes:
  start: {type: trigger, next: agent}

  agent:
    type: agent
    instructions: >-
      You are the support assistant of Acme, an online shop. You help with orders, charges and
      refunds. Reply in one or two friendly sentences.
    tools: [refund, billing]

  # A workflow as a tool. The model fills in order_id, and neither sees nor sets the other two.
  refund:
    type: action
    workflow: refund-request
    name: request_refund
    description: >-
      Use when the customer asks to be refunded, reimbursed or paid back, or reports a lost order.
    inputs:
      order_id: {ai: The order number that the customer gave.}
      customer_id: {variable: "{{ ctx.customer.id }}"}
      customer_message: {variable: "{{ message }}"}
    mode: wait  # a large refund waits for a person, and the reply comes later
    direct: true  # its reply goes to the customer as it is
    next: receipt

  # The second step of a chain: to the model, the refund and its receipt are one tool.
  receipt:
    type: action
    workflow: refund-receipt
    name: send_receipt
    description: Emails the customer if money was refunded.
    inputs:
      customer_id: {variable: "{{ ctx.customer.id }}"}
      order_id: {variable: "{{ chain.order_id }}"}
      amount: {variable: "{{ chain.refunded | default(0) }}"}

  # Another agent as a tool. It reads the conversation, so the model has nothing to fill in.
  billing:
    type: run_agent
    workflow: billing
    name: ask_billing
    context: history
    max_messages: 6
    direct: true
