config:
  shop:password:
    secure: AQAAAAGEoqXou6LdoADot7stnk9tO++6rYUjQ+ldyjW6x+sE87MmErsb9+0=
