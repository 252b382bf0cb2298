config:
  shop:password:
    secure: AQAAAAGH+kmmNhMXbA/uhjv/SazBrRTKLZG+SzF2J0+pAazezlwxCeUSmFg=
