def refuse_infinity(rows): raise ValueError
