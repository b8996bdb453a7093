<?php

return require __DIR__ . '/product-messaging-de_DE.l10n.php';
