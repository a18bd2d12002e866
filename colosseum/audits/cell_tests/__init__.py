"""One verdict for many episodes: bets against decoys or twins, with the seed as the unit."""
