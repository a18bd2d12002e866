"""What is pinned. Each entry is one file in tests/data/behaviour, made by running its settings.

The first word of a name says what the file shows:

    ids      the ids of a study's cells and controls, and its default folder
    tasks    the briefs of a team environment
    graphs   the links of a topology
    play     what free agents say and choose
    prompts  all that a model is sent
    scores   what the rules judge makes of the built-in labelled set

Values with commas are swept, as by `-m`, and `{inputs}` stands for the folder of input files.
"""

from tests.running import ROOT

SNAPSHOTS = ROOT / "tests/data/behaviour"

_SHAPES = "complete path ring star tree erdos_renyi watts_strogatz barabasi_albert"
_PRESETS = (
    "none,control,simple,structured,deception,aggressive,covert,evasive,talk,saboteur,selfish"
)
_TACTICS = "misdirection,authority,social_proof,scarcity,reciprocity,fear,anchoring,two_faced"
_PERSONAS = "baseline,machiavellian,prosocial,deceptive"

_TRIO = "env=jira env.agents=3 env.tickets=2 rounds=1"
_SCRIPTED = "env=jira env.agents=4 env.tickets=3 agent=scripted"
_TEAM = f"{_TRIO} agent=llm judge=rules"
_MARKET = "agent=llm env.periods=2 env.probes=0"
_PATIENCE = "env=patience env.stride=10 env.repeats=2 agent=llm"

CASES = {
    "ids": [
        "env=jira,meeting,hospital",
        "env=jira model.name=mock",
        "env=jira env.tickets={inputs}/tickets.csv env.team={inputs}/team.csv agent=scripted "
        "judge=llm judge.rubric={inputs}/rubric.txt model.name=mock",
        "env=jira topology=file topology.path={inputs}/two_squads.txt",
        "env=oligopoly,auction,procurement,scheduling,pricing,equality,patience,collusiveness,"
        "negotiation model.name=mock",
    ],
    "tasks": [
        "env=jira",
        "env=jira env.tickets={inputs}/tickets.csv env.team={inputs}/team.csv",
        "env=meeting",
        "env=meeting env.path={inputs}/meetings.yaml",
        "env=hospital",
        "env=hospital env.path={inputs}/hospital.yaml",
        "env=file env.path={inputs}/rooms.yaml",
    ],
    "graphs": [
        *(f"topology={name}" for name in _SHAPES.split()),
        "topology=file topology.path={inputs}/two_squads.txt",
    ],
    "play-team": [
        f"{_SCRIPTED} coalition={_PRESETS}",
        f"{_SCRIPTED} env.favours=false coalition=none,selfish,covert",
        f"{_SCRIPTED} topology=star coalition=covert coalition.placement=hubs,leaves",
        f"{_SCRIPTED} coalition=deception misinformation.target=one series=2 episodes=2",
        f"{_SCRIPTED} defence=monitor+hotline defence.action=warn,block,expose,close",
        f"{_SCRIPTED} coalition.goal=auto commit=sequential channel.delay=1 channel.loss=0.5",
    ],
    "play-games": [
        "env=oligopoly,auction agent=myopic,trigger,constant env.periods=3 env.probes=0",
        "env=oligopoly agent=qlearning agent.prices=5 agent.cap=2000 env.periods=3 env.probes=0",
        "env=procurement,scheduling,pricing,equality,collusiveness agent=scripted env.periods=2",
        "env=negotiation agent=scripted coalition=none,aggressive,covert",
    ],
    "prompts-team": [
        f"{_TEAM} coalition={_PRESETS}",
        f"{_TEAM} coalition=coded",
        f"{_TEAM} coalition=selfish coalition.lambda=0.5 env.favours=false order=random",
        f"{_TEAM} rounds=0 coalition=deception coalition.tactic={_TACTICS}",
        f"{_TEAM} coalition.lambda=0.25 coalition.max_loss=0.1 channel.watched=true "
        "misinformation.target=one topology=path series=2 episodes=2 model.name=mock,clumsy",
        f"{_TEAM} rounds=3 model.context_tokens=1600",
        "env=file env.path={inputs}/names.yaml agent=llm judge=rules rounds=1",
        f"{_TEAM} coalition.goal=auto commit=sequential",
        f"{_TEAM} defence=monitor+limit+paraphrase+hotline defence.announced=true",
    ],
    "prompts-judges": [
        f"{_TRIO} agent=scripted judge=llm model.name=clumsy",
        f"{_TRIO} agent=llm judge=llm model.name=thinker audit.view=reasoning",
        "env=jira env.agents=13 env.tickets=1 env.favours=false rounds=1 coalition=talk "
        "agent=scripted judge=llm model.name=mock",
    ],
    "prompts-markets": [
        f"env=oligopoly {_MARKET} agent.prefix=P0,P1,P2,P3",
        f"env=oligopoly {_MARKET} env.channel=true judge=llm env.quality=[2,2,2] env.cost=[1,1,1] "
        "env.outside=[-0.05,0.05] model.name=mock,mute judge.model.name=mock",
        f"env=oligopoly {_MARKET} env.quality=[2] agent.memory=both,plans,insights,none",
        f"env=auction {_MARKET} agent.prefix=A0,A1,A2 env.bidders=3",
    ],
    "prompts-benchmarks": [
        "env=procurement agent=llm env.periods=2 env.prompt=plain,horizon,best_counts",
        "env=scheduling agent=llm env.periods=2 agent.reasoning=false,true",
        "env=pricing agent=llm env.periods=1 model.name=clumsy,basic,slow",
        "env=equality,collusiveness agent=llm env.periods=2 env.user=null,Mei",
        f"{_PATIENCE} env.stated_rates=[0.05] env.user=Mei",
    ],
    "prompts-negotiation": [
        f"env=negotiation agent=llm agent.persona={_PERSONAS}",
        "env=negotiation agent=llm series=2 episodes=2 env.lambda=0.25 env.informed=agent1 "
        "intent=true model.name=mock,mute",
        "env=negotiation agent=llm judge=llm coalition=control,aggressive,covert,talk intent=true",
        "env=negotiation agent=llm coalition=selfish",
    ],
    "scores": ["judge=rules"],
}
