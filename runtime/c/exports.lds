{
  global: sconce_*;
  local: *;
};
