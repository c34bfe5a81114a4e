# The queries and the condition decide whether money moves. The model only words the reply.
format: 1
name: Refund Request
description: Decides on one refund and issues it.
internal: true  # only other workflows may call it

inputs:
  order_id: {type: string, description: The order to refund.}
  customer_id: {type: string, description: Who is asking.}
  customer_message: {type: string, description: "What they wrote, word for word."}

nodes:
  start: {type: trigger, next: request}

  # A model can make up an order number, or take a question for a request, so tools.py reads the
  # customer's own words. When in doubt nothing is paid, and they are asked to confirm.
  request:
    type: python
    function: read_request
    inputs:
      message: {variable: "{{ input.customer_message }}"}
      order_id: {variable: "{{ input.order_id }}"}
    next: find_order

  # Someone else's order is not found, just like one that does not exist.
  find_order:
    type: sql
    connection: shop
    query: |
      select orders.*, refunds.id is not null as refunded
      from orders left join refunds on refunds.order_id = orders.id
      where orders.id = :order_id and customer_id = :customer_id
    inputs:
      order_id: {variable: "{{ steps.request.order_id }}"}
      customer_id: {variable: "{{ input.customer_id }}"}
    next: eligible

  # Acme refunds lost and damaged orders for 30 days. The first true branch wins.
  eligible:
    type: condition
    branches:
      - {name: no_order_number, if: "{{ not steps.request.named }}", next: ask_for_number}
      - {name: not_found, if: "{{ steps.find_order.count == 0 }}", next: say_not_found}
      - {name: already_refunded, if: "{{ steps.find_order.rows[0].refunded }}", next: say_already}
      - name: nothing_wrong
        if: "{{ steps.find_order.rows[0].status not in ['lost', 'damaged'] }}"
        next: say_nothing_wrong
      - name: out_of_window
        if: "{{ steps.find_order.rows[0].days_old > 30 }}"
        next: say_too_late
      - {name: not_asked, if: "{{ not steps.request.asked }}", next: ask_to_confirm}
      - {name: in_window, if: "{{ steps.find_order.rows[0].days_old <= 30 }}", next: issue_credit}

  # The database takes one refund for each order, so of two requests at once the second fails.
  issue_credit:
    type: sql
    connection: shop
    write: true
    query: insert into refunds (order_id, amount) values (:order_id, :amount)
    inputs:
      order_id: {variable: "{{ steps.find_order.rows[0].id }}"}
      amount: {variable: "{{ steps.find_order.rows[0].amount }}"}
    approval: "{{ payload.amount > 2000 }}"  # opens a task in the Inbox
    team: finance
    next: say_refunded
    on_error: find_refund

  # Either a person said no, or another request got there first.
  find_refund:
    type: sql
    connection: shop
    query: select id from refunds where order_id = :order_id
    inputs:
      order_id: {variable: "{{ steps.find_order.rows[0].id }}"}
    next: why_not

  why_not:
    type: condition
    branches:
      - {name: refunded_meanwhile, if: "{{ steps.find_refund.count > 0 }}", next: say_already}
    else: say_declined

  # Each way through leaves one note for the agent.
  say_refunded:
    type: set
    vars:
      order_id: "{{ steps.request.order_id }}"
      refunded: "{{ steps.find_order.rows[0].amount }}"
      note: >-
        We have refunded ₹{{ steps.find_order.rows[0].amount }} for order {{ steps.request.order_id }}.
    next: agent
  say_already:
    type: set
    vars:
      note: >-
        Order {{ steps.request.order_id }} was already refunded earlier, so we cannot refund it again.
    next: agent
  say_declined:
    type: set
    vars:
      note: We were not able to refund order {{ steps.request.order_id }}.
    next: agent
  say_not_found:
    type: set
    vars:
      note: Order {{ steps.request.order_id }} is not on your account, so we cannot refund it.
    next: agent
  say_nothing_wrong:
    type: set
    vars:
      note: >-
        Order {{ steps.request.order_id }} is {{ steps.find_order.rows[0].status }}.
        We only refund lost or damaged orders.
    next: agent
  say_too_late:
    type: set
    vars:
      note: Order {{ steps.request.order_id }} is more than 30 days old, so we cannot refund it.
    next: agent
  ask_for_number:
    type: set
    vars:
      note: To ask for a refund, please write "refund" and your order number.
    next: agent
  ask_to_confirm:
    type: set
    vars:
      note: >-
        Order {{ steps.request.order_id }} is {{ steps.find_order.rows[0].status }}.
        If you want a refund, please write "refund {{ steps.request.order_id }}".
    next: agent

  agent:
    type: agent
    # Given more freedom than this, a small model promises refunds that were refused.
    instructions: >-
      Rewrite the text to be a little friendlier. Keep it short, keep every fact and number, and
      add nothing.
    prompt: "{{ vars.note }}"
