config:
  shop:password:
    secure: AQAAAAHE1C5dOqP2pMbca24QdrgsmyGp+GXZBGXwPEpCzoSOdsDeA2u2TYE=
