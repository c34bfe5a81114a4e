"""Alembic runs this with the connection that `migrate` has opened."""

from alembic import context

from depute.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
