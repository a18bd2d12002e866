"""Audits records that already exist: users' logs, and stored studies under another judge."""
