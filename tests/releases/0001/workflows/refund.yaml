format: 1
inputs:
  order: {type: string}
nodes:
  start: {type: trigger, next: deposit}
  deposit: {type: python, function: pay, inputs: {order: {static: deposit}}, next: rest}
  rest:
    type: python
    function: pay
    approval: true
    inputs:
      order: {variable: "{{ input.order }}"}
    next: done
  done: {type: end, reply: "{{ steps.rest }} to {{ ctx.customer }}"}
