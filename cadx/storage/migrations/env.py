"""Alembic's entry point. It runs inside the transaction that `upgrade` opened."""

from alembic import context

from cadx.storage.migrations.rebuilds import whole_rebuilds

connection = context.config.attributes["connection"]
context.configure(connection=connection, render_as_batch=True)
with whole_rebuilds(connection):
    context.run_migrations()
