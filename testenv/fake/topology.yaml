database: store
tables:
  customers:   {hash: id}
  orders:      {hash: id}
  order_lines: {hash: order_id}
  returns:     {hash: order_id}
  products:    {replicated: true}
  regions:     {shard: s2}
  visits:      {range: day, bounds: [2024-04-01, 2024-07-01, 2024-10-01]}
  coupons:     {hash: code}
  accounts:    {modulo: id}
  clicks:      {scattered: true}
