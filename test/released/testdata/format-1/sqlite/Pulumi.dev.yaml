config:
  shop:password:
    secure: AQAAAAHHgzdajSqWiTcDsB/CcC1YQv+Q9zJ7KTdAxrATfjJLUJB9l1dqFbo=
