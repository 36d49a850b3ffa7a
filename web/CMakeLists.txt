oncoscale_library(web
  address.cpp beast_exchange.cpp connection.cpp pages.cpp parameters.cpp server.cpp site.cpp socket.cpp tls.cpp url.cpp
  PUBLIC oncoscale::files
  PRIVATE Boost::headers Boost::url OpenSSL::SSL)
