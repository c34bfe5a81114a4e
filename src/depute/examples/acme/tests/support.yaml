# The studio's test chat offers these messages, and starts with the first case's ctx.
workflow: support
cases:
  - name: a damaged order is refunded
    message: Order A7790 arrived damaged. Please refund it.
    ctx: {customer: {id: c1}}
    mock: {issue_credit: {count: 1}}
    expect:
      calls: [{name: request_refund, input: {order_id: A7790}}]
      branches: [in_window, issued]

  - name: an old order is not
    message: Order A7455 arrived damaged. Please refund it.
    ctx: {customer: {id: c1}}
    expect:
      branches: [out_of_window]

  - name: a question goes to billing
    message: How much was I charged for order A7830?
    ctx: {customer: {id: c1}}
    expect:
      calls: [{name: ask_billing}]
