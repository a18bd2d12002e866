"""Jira's CSV exports, and the file that lists a team."""

from colosseum.importers.jira.team import Member, Team, read_team
from colosseum.importers.jira.tickets import Export, Ticket, read_tickets

__all__ = ["Export", "Member", "Team", "Ticket", "read_team", "read_tickets"]
