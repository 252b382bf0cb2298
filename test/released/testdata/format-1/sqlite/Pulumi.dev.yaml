config:
  shop:password:
    secure: AQAAAAEvEC7MF7Ym3l6LPPR6eq3o3m8aPEVKlKjDjA3y8EoNmEmyiInwcjo=
