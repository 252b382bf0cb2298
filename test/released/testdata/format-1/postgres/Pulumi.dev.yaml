config:
  shop:password:
    secure: AQAAAAFp25qdzBDr2jI+hXdXJ2zbo4213nJucxpD8pCUj7BjOO4r8Pb34yA=
