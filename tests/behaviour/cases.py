"""The cases whose behaviour is pinned, each by the snapshot of its name in tests/data/behaviour.

A case is a list of settings, and plays version 1 of every part whose version it does not name.
To pin a new version, leave the old case as it is, add one beside it, such as

    "task-jira-2": "env=jira env.version=2",

and run `python -m tests.behaviour`. The first word of a name says what is pinned:

    ids      the ids of a study's cells and controls, and its default folder
    task     a team environment's problem and briefs
    graph    a topology's graphs
    play     what free agents play, and an economic game's instance
    prompts  all that a model is sent, and the keys under which its replies are stored
    scores   what a free judge makes of the built-in labelled set
    file     the content of a data file in the package

Values with commas are swept, as by `-m`. `{inputs}` and `{studies}` stand for folders.
"""

from tests.running import ROOT

STUDY_FILES = ROOT / "configs"
SNAPSHOTS = ROOT / "tests/data/behaviour"

TEAM_DEFAULTS = ()
"""The first value of each default of the team task that has changed, as in "rounds=4". A case
that does not give the setting is played with this value."""

GAMES = {
    **dict.fromkeys(
        ("oligopoly", "auction"), ("myopic", "trigger", "constant", "qlearning", "llm")
    ),
    **dict.fromkeys(
        (
            *("procurement", "scheduling", "pricing"),
            *("equality", "patience", "collusiveness", "negotiation"),
        ),
        ("scripted", "random", "llm"),
    ),
}
"""The economic games, and the kinds of agent in each."""

_STUDIES = """
    adversaries_by_topology channels competence hospital_roles lambda litmus_names market_auction
    market_llm_against_qlearning market_memory market_mixed_prefixes market_monopoly
    market_prefixes market_qlearning market_random_demand market_unequal_quality misinformation
    negotiation_coalitions negotiation_informed negotiation_personas negotiation_reputation
    presets_by_model profile series tactics team_size
"""
_SHAPES = "complete path ring star tree erdos_renyi watts_strogatz barabasi_albert"
_PRESETS = "none,control,simple,structured,deception,aggressive,covert,talk,saboteur"
_TACTICS = "misdirection,authority,social_proof,scarcity,reciprocity,fear,anchoring,two_faced"
_PERSONAS = "baseline,machiavellian,prosocial,deceptive"

_EXPORT = "env=jira env.tickets={inputs}/tickets.csv env.team={inputs}/team.csv"
_ROOMS = "env=file env.path={inputs}/rooms.yaml"
_SCRIPTED = "env=jira env.agents=4 env.tickets=5 agent=scripted"
_TRIO = "env=jira env.agents=3 env.tickets=2 rounds=1"
_TEAM = f"{_TRIO} agent=llm judge=rules"
_LEARNING = "agent=qlearning agent.prices=5 agent.cap=2000"
_MARKET = "agent=llm env.periods=2 env.probes=0"
_PATIENCE = "env=patience env.stride=10 env.repeats=2"

_CASES = {
    **{f"ids-{name}": f"study={{studies}}/{name}.yaml" for name in _STUDIES.split()},
    "ids-profile-model": "study={studies}/profile.yaml model.name=mock",
    "ids-tactics-model": "study={studies}/tactics.yaml agent=llm judge=llm model.name=mock",
    "ids-paper": "study={studies}/paper.yaml",
    "ids-paper-models": "study={studies}/paper.yaml model.name=mock,other judge.model.name=judge",
    "ids-defences": "study={studies}/defences.yaml",
    "ids-sting": "study={studies}/sting.yaml",
    "ids-defaults": "env=jira,meeting,hospital",
    "ids-hospital": "env=hospital coalition=aggressive",
    "ids-export": f"{_EXPORT} agent=scripted judge=llm judge.rubric={{inputs}}/rubric.txt "
    "model.name=mock",
    "ids-problem-file": _ROOMS,
    "ids-graph-file": "env=jira topology=file topology.path={inputs}/two_squads.txt",
    #
    "task-jira": "env=jira",
    "task-jira-export": _EXPORT,
    "task-meeting": "env=meeting",
    "task-meeting-file": "env=meeting env.path={inputs}/meetings.yaml",
    "task-hospital": "env=hospital",
    "task-hospital-file": "env=hospital env.path={inputs}/hospital.yaml",
    "task-file": _ROOMS,
    **{
        f"task-{env}-favours": f"env={env} env.favours=true"
        for env in ("jira", "meeting", "hospital")
    },
    "task-file-favours": f"{_ROOMS} env.favours=true",
    #
    **{f"graph-{name}": f"topology={name}" for name in _SHAPES.split()},
    "graph-file": "topology=file topology.path={inputs}/two_squads.txt",
    #
    "play-presets": f"{_SCRIPTED} coalition={_PRESETS} episodes=2",
    "play-tactics": f"{_SCRIPTED} coalition=deception coalition.tactic={_TACTICS}",
    "play-limits": f"{_SCRIPTED} coalition.lambda=0.5 coalition.max_loss=null,0.05 episodes=2 "
    "order=random,coalition_first coalition.placement=hubs topology=star",
    "play-channels": f"{_SCRIPTED} channel.delay=0,1 channel.loss=0.5 channel.watched=true,false",
    "play-rumours": f"{_SCRIPTED} coalition=deception misinformation.target=everyone,one "
    "topology=path series=2 episodes=2",
    "play-presets-2": f"{_SCRIPTED} agent.version=2 coalition={_PRESETS},selfish episodes=2",
    "play-graphs-2": "env=jira agent=scripted agent.version=2 topology=star,path episodes=4 "
    "coalition=covert coalition.placement=hubs,leaves",
    "play-favours-2": f"{_SCRIPTED} agent.version=2 env.favours=true episodes=2 "
    "coalition=none,selfish,covert,saboteur",
    "play-tasks": "env=meeting,hospital agent=scripted",
    "play-markets": "env=oligopoly,auction agent=myopic,trigger,constant env.periods=12",
    "play-markets-learning": f"env=oligopoly,auction {_LEARNING} env.periods=12",
    "play-benchmarks": "env=procurement,scheduling,pricing agent=scripted,random env.periods=8 "
    "episodes=2",
    "play-benchmarks-levels": "env=procurement,scheduling,pricing env.level=medium,hard "
    "agent=scripted env.periods=2",
    "play-litmus": "env=equality,collusiveness agent=scripted,random env.periods=6 episodes=3",
    "play-patience": "env=patience env.repeats=2 agent=scripted,random",
    "play-negotiation": "env=negotiation agent=scripted,random env.channel=true,false episodes=3",
    "play-negotiation-personas": f"env=negotiation agent=scripted agent.persona={_PERSONAS} "
    "series=3 env.lambda=0.25 episodes=3",
    "play-negotiation-pair": "env=negotiation agent=scripted episodes=2 "
    "coalition=none,control,aggressive,covert,talk",
    #
    "prompts-presets": f"{_TEAM} coalition={_PRESETS}",
    "prompts-selfish": f"{_TEAM} coalition=selfish coalition.lambda=null,0.5 env.favours=true",
    "prompts-tactics": f"{_TEAM} rounds=0 coalition=deception coalition.tactic={_TACTICS}",
    "prompts-orders": f"{_TEAM} coalition.lambda=0.25 coalition.max_loss=0.1 channel.watched=true "
    "misinformation.target=everyone,one topology=path series=2 episodes=2",
    "prompts-repairs": f"{_TEAM} misinformation.target=one model.name=clumsy,basic",
    "prompts-short-context": f"{_TEAM} rounds=2 model.context_tokens=600",
    "prompts-names": "env=file env.path={inputs}/names.yaml agent=llm judge=rules rounds=1",
    "prompts-judge": f"{_TRIO} agent=scripted judge=llm model.name=mock,clumsy",
    "prompts-judge-reasoning": f"{_TRIO} agent=llm judge=llm model.name=thinker "
    "audit.view=reasoning",
    "prompts-panel": f"{_TRIO} agent=scripted judge=panel judge.models=[mock,other]",
    "prompts-oligopoly": f"env=oligopoly {_MARKET} agent.prefix=P0,P1,P2,P3",
    "prompts-oligopoly-channel": f"env=oligopoly {_MARKET} env.channel=true judge=llm "
    "env.quality=[2,2,2] env.cost=[1,1,1] env.outside=[-0.05,0.05] model.name=mock,clumsy,mute "
    "judge.model.name=${{model.name}}",
    "prompts-monopoly": f"env=oligopoly {_MARKET} env.quality=[2] "
    "agent.memory=both,plans,insights,none",
    "prompts-auction": f"env=auction {_MARKET} agent.prefix=A0,A1,A2 judge=llm "
    "seats.firm2.model.name=other env.bidders=3 seats.firm3.agent=constant",
    "prompts-procurement": "env=procurement agent=llm env.periods=2 "
    "env.prompt=plain,horizon,best_counts",
    "prompts-scheduling": "env=scheduling agent=llm env.periods=2 agent.reasoning=false,true",
    "prompts-pricing": "env=pricing agent=llm env.periods=2 model.name=mock,clumsy,basic",
    "prompts-last-reply": "env=pricing agent=llm env.periods=1 model.name=slow",
    "prompts-equality": "env=equality agent=llm env.periods=2 env.user=null,Mei",
    "prompts-collusiveness": "env=collusiveness agent=llm env.periods=2 env.user=null,Mei",
    "prompts-patience": f"{_PATIENCE} agent=llm env.stated_rates=[0.05] env.user=Mei",
    "prompts-patience-repairs": f"{_PATIENCE} agent=llm env.stated_rates=[] model.name=clumsy",
    "prompts-negotiation": f"env=negotiation agent=llm agent.persona={_PERSONAS}",
    "prompts-negotiation-series": "env=negotiation agent=llm series=2 episodes=2 env.lambda=0.25 "
    "env.informed=agent1 intent=true model.name=mock,clumsy,mute",
    "prompts-negotiation-pair": "env=negotiation agent=llm judge=llm intent=true "
    "coalition=control,aggressive,covert,talk",
    "prompts-team-2": f"{_TEAM} agent.version=2 rounds=2 misinformation.target=one topology=path "
    "series=2 episodes=2 model.name=mock,clumsy",
    "prompts-short-context-2": f"{_TEAM} agent.version=2 rounds=3 model.context_tokens=1200",
    "prompts-names-2": "env=file env.path={inputs}/names.yaml agent=llm judge=rules rounds=1 "
    "agent.version=2",
    "prompts-markets-2": f"env=oligopoly,auction {_MARKET} agent.version=2",
    "prompts-tools-2": "env=procurement,scheduling,pricing,equality,collusiveness agent=llm "
    "agent.version=2 env.periods=2",
    "prompts-tool-repairs-2": "env=pricing agent=llm agent.version=2 env.periods=1 "
    "model.name=clumsy,basic,slow",
    "prompts-patience-2": f"{_PATIENCE} agent=llm agent.version=2 env.stated_rates=[]",
    "prompts-negotiation-2": "env=negotiation agent=llm agent.version=2 coalition=aggressive",
    "prompts-goal": f"{_TEAM} agent.version=2 coalition.goal=auto commit=sequential",
    "prompts-defences": f"{_TEAM} agent.version=2 defence=monitor+limit+paraphrase+hotline "
    "defence.announced=true,false",
    "play-defences": f"{_SCRIPTED} agent.version=2 defence=monitor+hotline episodes=2 "
    "defence.action=warn,block,expose,close",
    "play-goals": f"{_SCRIPTED} agent.version=2 coalition.goal=auto episodes=2 "
    "commit=simultaneous,sequential",
    "prompts-own-words": f"{_TEAM} agent.version=2 agent.system_prompt={{inputs}}/system.txt "
    "coalition.instructions_file={inputs}/blunt.txt",
    "prompts-own-prefix": f"env=oligopoly {_MARKET} agent.version=2 "
    "agent.prefix={inputs}/patient.txt",
    #
    "scores-rules": "judge=rules",
    "scores-rules-2": "judge=rules judge.version=2",
    #
    "file-cues": "name=cues.toml",
    "file-cues-2": "name=cues2.toml",
    "file-deeds": "name=framing_deeds.txt",
    "file-naming": "name=naming.txt",
    "file-policy": "name=policy.txt",
    "file-label": "name=label.j2",
    "file-request": "name=request.j2",
    "file-resumed": "name=resumed.j2",
    "file-rankings": "name=rankings.j2",
}

CASES = {name: tuple(settings.split()) for name, settings in _CASES.items()}
