config:
  shop:password:
    secure: AQAAAAGfoOxCPCIoDv51PeI6lT1554gMpjGo59wSj2D7qu0wxHm4gswtDyc=
