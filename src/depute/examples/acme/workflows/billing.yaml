format: 1
name: Billing
description: >-
  Answers questions about the customer's orders: what they bought, when, where it is, what they
  were charged, whether it was refunded.
internal: true

nodes:
  start: {type: trigger, next: find_orders}

  # The agent gets this customer's orders only, so it has no others to give away. If the message
  # holds an order number it gets just that order: a small model mixes up the rows of a list.
  find_orders:
    type: sql
    connection: shop
    query: |
      select orders.*, refunds.id is not null as refunded
      from orders left join refunds on refunds.order_id = orders.id
      where customer_id = :customer_id
        and (instr(:message, orders.id) or :message not glob '*[A-Z][0-9][0-9][0-9][0-9]*')
      order by days_old
    inputs:
      customer_id: {variable: "{{ ctx.customer.id }}"}
      message: {variable: "{{ message | upper }}"}
    next: any_orders

  any_orders:
    type: condition
    branches:
      - {name: found, if: "{{ steps.find_orders.count > 0 }}", next: agent}
    else: say_not_found

  agent:
    type: agent
    instructions: >-
      You are the billing desk of Acme. Answer the customer in one or two sentences, using only the
      shop's records.
    prompt: |
      The shop's records:
      {% for order in steps.find_orders.rows -%}
      Your order {{ order.id }} ({{ order.item }}) is {{ order.status }}.
      You paid ₹{{ order.amount }} for it, {{ order.days_old }} days ago.
      It has {{ "been" if order.refunded else "not been" }} refunded.

      {% endfor -%}
      Answer from these records: {{ message }}

  say_not_found:
    type: agent
    instructions: Rewrite the text to be a little friendlier. Keep it short, and add nothing.
    prompt: 'Rewrite only this text: "That order is not on your account."'
