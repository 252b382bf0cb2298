config:
  shop:password:
    secure: AQAAAAEwAum2zAqP5DgvoqmzsV6FsO+Ja/2s+I4XtCrANg0GVa5lQyNBCvc=
