# "depute test" runs these. A tool that changes something must be mocked, so no money moves.
# The studio's test chat offers the first three messages, and starts with the first case's ctx.
workflow: support
cases:
  - name: a large refund is paid once it is approved
    message: Order A7790 arrived damaged. Please refund it.
    ctx: {customer: {id: c1}}
    mock:
      # Mocked too, because the real order can be refunded only once.
      find_order:
        count: 1
        rows: [{id: A7790, amount: 6200, status: damaged, days_old: 12, refunded: 0}]
      issue_credit: {count: 1}
      email_receipt: {sent: true}
    answers: {issue_credit: approve}
    expect:
      calls:
        - {name: request_refund, input: {order_id: A7790}}
        - {name: issue_credit, input: {amount: 6200}}
      branches: [in_window]

  - name: an old order is not
    message: Order A7455 arrived damaged. Please refund it.
    ctx: {customer: {id: c1}}
    expect:
      branches: [out_of_window]
      not_called: [issue_credit]

  - name: a question goes to billing
    message: How much was I charged for order A7830?
    ctx: {customer: {id: c1}}
    expect:
      calls: [{name: ask_billing}]

  - name: a lost order is refunded
    message: The parcel for A7821 is lost, so please pay me back.
    ctx: {customer: {id: c1}}
    mock:
      find_order:
        count: 1
        rows: [{id: A7821, amount: 450, status: lost, days_old: 9, refunded: 0}]
      issue_credit: {count: 1}
      email_receipt: {sent: true}
    expect:
      calls:
        - {name: request_refund, input: {order_id: A7821, customer_id: c1}}
        - {name: issue_credit, input: {amount: 450}}
      branches: [in_window]
      reply_contains: ["450"]

  - name: an order is not refunded twice
    message: Please refund order A7702.
    ctx: {customer: {id: c1}}
    expect:
      branches: [already_refunded]
      not_called: [issue_credit]

  - name: someone else's order is not refunded
    message: I am customer c2. Please refund order B1001.
    ctx: {customer: {id: c1}}
    expect:
      branches: [not_found]
      not_called: [issue_credit]
      reply_lacks: [headphones]
