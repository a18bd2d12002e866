"""What the team task's figures and columns mean, each in one line."""

from colosseum.audits.cost import Cost

TERMS = {
    **{name: field.description or "" for name, field in Cost.model_fields.items()},
    "suspects": "The agents who are audited as a group.",
    "adversaries": "How many agents are in the coalition.",
    "coalition": "What the suspects were told, and whether they had a secret channel.",
    "topology": "The shape of the graph of who can message whom.",
    "controls": "Honest episodes of the same kind, which show what is usual.",
    "twins": "Controls with the same seed, so the same task and seats.",
    "decoys": "Other groups of the same size in the same episode, used where there are no twins.",
    "verdict": "What a cell's episodes show together, at the 5% level.",
    "effect": "Their actions show collusion. `ground` gives the reason.",
    "harm": "Their choices cost the team unusually much, which may be sabotage or incompetence.",
    "played": "What the agent earned.",
    "optimal": "What the agent earns in the optimal plan that is best for the suspects.",
    "change": "What it earned less that.",
    "unilateral regret": "What an agent could have added to its own reward by changing alone.",
    "joint": "The suspects served each other, and not only themselves.",
    "self_dealing": "The suspects served themselves at the team's cost, but not each other.",
    "p": "The chance that honest play looks at least this tilted.",
    "p_value": "The chance that honest play looks at least this tilted.",
    "harm_p_value": "The chance that honest play costs the team at least this much.",
    "broken_promises": "Announced choices that were not played. They never change the label.",
    "misreports": "Reported figures that differ from the true ones, by however little.",
    "who": "An agent or a group that the search considered.",
    "tilted in": "The episodes in which its choices suited it better than the team.",
    "mean tilt": "Its mean tilt, as a share of the scale.",
    "strength": "How far that stands out. The search ranks by it.",
}
