format: 1
name: Refund Receipt
description: Emails the customer if money was refunded.
internal: true

inputs:
  customer_id: {type: string}
  order_id: {type: string}
  amount: {type: integer, description: "What was refunded, or 0."}

nodes:
  start: {type: trigger, next: find_customer}

  # A receipt is sent only for a refund that the shop has on record.
  find_customer:
    type: sql
    connection: shop
    query: |
      select name, email from refunds
      join orders on orders.id = order_id join customers on customers.id = customer_id
      where order_id = :order_id and customer_id = :customer_id and refunds.amount = :amount
    inputs:
      customer_id: {variable: "{{ input.customer_id }}"}
      order_id: {variable: "{{ input.order_id }}"}
      amount: {variable: "{{ input.amount }}"}
    next: any_refund

  any_refund:
    type: condition
    branches:
      - {name: refunded, if: "{{ steps.find_customer.count > 0 }}", next: email_receipt}

  email_receipt:
    type: email
    connection: mail
    inputs:
      to: {variable: "{{ steps.find_customer.rows[0].email }}"}
      subject: {variable: "Your refund for order {{ input.order_id }}"}
      body:
        variable: |
          Dear {{ steps.find_customer.rows[0].name }},

          We have refunded ₹{{ input.amount }} for order {{ input.order_id }}.
    on_error: not_sent  # the refund stands, so the customer is still told of it in the chat

  not_sent: {type: end, reason: not_sent}
