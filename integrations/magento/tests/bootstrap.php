<?php

/**
 * Loads the module without Magento. The few parts of Magento that its logic touches have stand-ins here.
 */

declare(strict_types=1);

namespace {
    require_once 'GuzzleHttp/autoload.php';
    require_once 'Psr/Log/autoload.php';

    spl_autoload_register(function (string $class): void {
        if (preg_match('~^ProductMessaging/Connector/(Test/)?(.+)~', strtr($class, '\\', '/'), $match)) {
            require __DIR__ . ($match[1] ? '' : '/../module') . "/$match[2].php";
        }
    });

    function __(string $text, mixed ...$values): string
    {
        return preg_replace_callback('/%(\d)/', fn ($match) => $values[$match[1] - 1], $text);
    }
}

namespace Magento\Framework {
    class FlagManager
    {
        private array $flags = [];

        public function getFlagData(string $code): mixed
        {
            return $this->flags[$code] ?? null;
        }

        public function saveFlag(string $code, mixed $value): void
        {
            $this->flags[$code] = $value;
        }
    }
}

namespace Magento\Framework\Exception {
    class LocalizedException extends \Exception
    {
    }
}

namespace Magento\Framework\Event {
    interface ObserverInterface
    {
    }

    class Observer extends \ArrayObject
    {
        public function getData(string $key): mixed
        {
            return $this[$key];
        }
    }
}

namespace Magento\Sales\Api\Data {
    interface OrderInterface
    {
    }

    interface ShipmentTrackInterface
    {
    }
}
