-- Acme's shop, in SQLite. Amounts are whole rupees.

create table customers (
  id text primary key,
  name text not null,
  email text not null
);

create table orders (
  id text primary key,
  customer_id text not null references customers,
  item text not null,
  amount integer not null check (amount > 0),
  status text not null check (status in ('on its way', 'delivered', 'lost', 'damaged')),
  -- A real shop would keep a date. An age keeps the example the same whenever you run it.
  days_old integer not null
);

create table refunds (
  id integer primary key,
  -- Being unique is what stops a second refund, even when two requests arrive together.
  order_id text not null unique references orders,
  amount integer not null check (amount > 0),
  issued_at text not null default current_timestamp
);

insert into customers values
  ('c1', 'Asha Rao', 'asha@example.com'),
  ('c2', 'Vikram Shah', 'vikram@example.com');

insert into orders values
  ('A7821', 'c1', 'steel water bottle', 450, 'lost', 9),
  ('A7790', 'c1', 'espresso machine', 6200, 'damaged', 12),
  ('A7830', 'c1', 'desk lamp', 1100, 'on its way', 2),
  ('A7765', 'c1', 'yoga mat', 800, 'delivered', 16),
  ('A7702', 'c1', 'tea set', 950, 'damaged', 21),
  ('A7455', 'c1', 'backpack', 1500, 'damaged', 75),
  ('B1001', 'c2', 'headphones', 1800, 'lost', 6),
  ('B1002', 'c2', 'wall clock', 700, 'delivered', 11);

insert into refunds (order_id, amount, issued_at) values
  ('A7702', 950, datetime('now', '-14 days'));
