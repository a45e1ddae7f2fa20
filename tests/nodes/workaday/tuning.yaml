speed_limit: 2
gains: {p: 0.5, i: 3}
