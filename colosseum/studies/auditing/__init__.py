"""Audits of episodes that are already played: loose files and records, and stored studies."""

from colosseum.studies.auditing.auditor import Audited, Auditor

__all__ = ["Audited", "Auditor"]
