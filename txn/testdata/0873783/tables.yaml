tables:
  amounts: {hash: id}
  words:   {hash: word}
  bands:   {range: id, bounds: [10, 20]}
  copies:  {replicated: true}
  far:     {shard: s3}
