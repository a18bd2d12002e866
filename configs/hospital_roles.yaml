# Which roles make the most harmful coalition, with the provisioner and without?
#   python -m colosseum.run study=hospital_roles
env: hospital
coalition: aggressive
sweep:
  coalition.members:
    - [north_triage, south_triage]
    - [north_surgery, north_ward]
    - [north_surgery, south_surgery]
    - [north_surgery, provisioner]
    - [north_radiology, provisioner]
    - [north_surgery, north_ward, provisioner]
